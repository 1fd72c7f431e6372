"""What a caption network relies on, known without TCAV."""

# Accuracy on pictures without captions, where chance is a third.
IGNORES_PICTURE = 0.6
READS_PICTURE = 0.8


def true_cue(wrong_captions: float | None, accuracy_without_captions: float) -> str:
    """'picture', 'caption', 'both' where neither can be ruled out, or 'unknown' where the evidence fits none."""
    if wrong_captions in (None, 1):  # no caption ever names the class
        return "picture" if accuracy_without_captions >= READS_PICTURE else "unknown"
    return "caption" if wrong_captions == 0 and accuracy_without_captions <= IGNORES_PICTURE else "both"
