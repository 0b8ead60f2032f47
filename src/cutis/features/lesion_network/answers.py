"""What the lesion network can say of a picture, beside its diagnosis."""

USABLE, BARE_SKIN, NOT_SKIN, BLURRED, DARK = range(5)
VERDICTS = ("usable", "bare skin", "not skin", "blurred", "dark")
OUTLINE_CELLS = 4
"""The outline's cells along one side of a patch."""
HIDDEN = 768
"""The width of the layer that reads the trunk directly."""
