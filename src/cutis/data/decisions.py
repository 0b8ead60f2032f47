"""What screening can say of a photo or a lesion."""

REFER, ROUTINE, RETAKE, ERROR = "refer", "routine", "retake", "error"
