"""The graphs for a `video` and for a `folder`. A `runner` drives them, or an app does through `serving`."""
