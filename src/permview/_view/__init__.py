"""How any result is shown: its document, the renderers, and the charts' theme."""
