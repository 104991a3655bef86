from .l2lore import reproduce_l2lore as reproduce_l2lore
from .prediction_sets import reproduce_sets as reproduce_sets
