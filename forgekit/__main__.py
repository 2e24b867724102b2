import sys

from forgekit.cli import main

sys.exit(main())
