"""Reading a rendered report as a browser would."""

from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements = []  # (tag, attributes), in order
        self.pieces = []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.pieces.append(data)

    @property
    def text(self):
        return "".join(self.pieces)

    @property
    def structure(self):
        """The tags and the names of their attributes: what no text may change."""
        return [(tag, sorted(attributes)) for tag, attributes in self.elements]

    def having(self, *classes):
        return [found for _, found in self.elements if set(classes) <= set(found.get("class", "").split())]
