"""What every start loads. It is compiled into `fastimport._native`."""
