"""Images as part of the page itself."""

import base64
import io

from PIL import Image


def data_address(image: Image.Image, kind: str = "png") -> str:
    image.save(content := io.BytesIO(), kind)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
