import sys
from pathlib import Path

collect_ignore = ["stored"]

# The pickles name the module `own_code`, as a user's pickles name the module of their own classes.
sys.path.append(str(Path(__file__).with_name("stored")))
