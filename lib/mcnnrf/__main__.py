import sys

from mcnnrf.cli import main

sys.exit(main())
