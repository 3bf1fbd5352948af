import sys
from pathlib import Path

# The studies are scripts, which import each other from their own folder.
sys.path.insert(0, str(Path(__file__).parents[2] / "experiments"))
