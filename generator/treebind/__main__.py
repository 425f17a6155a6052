"""`python -m treebind`."""

import sys

from treebind.cli import main

sys.exit(main())
