"""What only a setting switches on. It is compiled into `fastimport._native_optional`."""
