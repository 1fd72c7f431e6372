"""What a caption network relies on, known without TCAV."""

# Accuracy on pictures without captions, where chance is a third.
IGNORES_PICTURE = 0.6
READS_PICTURE = 0.8


def true_cue(wrong_captions: float | None, accuracy_without_captions: float) -> str:
    """'picture', 'caption', 'both' where neither can be ruled out, or 'unknown' for a badly trained network."""
    if accuracy_without_captions <= IGNORES_PICTURE:
        return "unknown" if wrong_captions in (None, 1) else "caption"
    if accuracy_without_captions >= READS_PICTURE and wrong_captions in (None, 1):
        return "picture"
    return "unknown" if wrong_captions is None else "both"
