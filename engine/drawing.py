"""The style of every matplotlib plot. They are transparent, in mid tones, to suit the light and the dark page."""

import base64
import io
from html import escape

from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK = "#8a837c"
ACCENT = "#ea6a1c"
SECOND = "#2f86d6"
PHONE_INCHES = 3.3  # A figure this wide has its type at full size on a phone.


def style_axes(axes: Axes, label: str = "", title: str = "") -> None:
    """Label the axes in small grey type, and remove their frame and ticks."""
    axes.set_ylabel(label, color=INK, fontsize=8)
    axes.set_title(title, color=INK, fontsize=9, loc="left", parse_math=False, y=1)  # A given y is not searched for.
    axes.tick_params(colors=INK, labelsize=8, length=0)
    axes.spines[:].set_visible(False)


def as_png(figure: Figure, dpi: int = 170) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=dpi, transparent=True)
    return file.getvalue()


def as_image(picture: Figure | bytes, description: str) -> str:
    """Return an image element that holds the picture itself."""
    png = picture if isinstance(picture, bytes) else as_png(picture)
    return f'<img class="plot" alt="{escape(description)}" src="{data_url(png)}">'


def as_picture(wide: Figure, narrow: Figure, description: str) -> str:
    """Return an image element that shows `narrow` on a phone, where the type of `wide` would be too small to read."""
    source = f'<source media="(max-width: 600px)" srcset="{data_url(as_png(narrow))}">'
    return f"<picture>{source}{as_image(wide, description)}</picture>"


def data_url(data: bytes, media_type: str = "image/png") -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
