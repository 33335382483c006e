"""The short exit: skipping the teardown where it would do nothing but free memory."""
