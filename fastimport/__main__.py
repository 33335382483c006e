import sys

from fastimport.cli import main

sys.exit(main())
