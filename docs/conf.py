"""Sphinx's settings. `build_site.py` gathers the pages that they apply to."""

from functools import cache
from importlib.metadata import version as installed_version

project = "causal-harm"
release = installed_version(project)
copyright = "2026 The causal-harm developers"

extensions = ["myst_parser", "sphinx_copybutton"]
exclude_patterns = ["_files"]
myst_heading_anchors = 6
smartquotes = False  # They would turn the two hyphens of a flag into a dash.
highlight_language = "none"
copybutton_exclude = ".gp, .go"  # Prompts and output.

nitpicky = True
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_use_index = False
html_domain_indices = False
html_theme_options = {
    "top_of_page_buttons": [],
    "light_css_variables": dict.fromkeys(
        ["color-brand-primary", "color-brand-content", "color-brand-visited"], "#00639b"
    ),
    "dark_css_variables": dict.fromkeys(
        ["color-brand-primary", "color-brand-content", "color-brand-visited"], "#56b4e9"
    ),
}


def setup(app):
    """A public name's page takes its package's sidebar, which shows the reader's place and saves much time."""
    sidebars = {}

    def share_sidebar(app, page, template, context, doctree):
        package = page.rpartition(".")[0]
        if "orphan" in app.env.metadata.get(page, {}) and package in sidebars:
            address = f'href="{package.rpartition("/")[2]}.html"'
            context["toctree"] = lambda **options: sidebars[package](**options).replace('href="#"', address)
        else:
            sidebars[page] = context["toctree"] = cache(context["toctree"])

    app.connect("html-page-context", share_sidebar, priority=400)  # Before the theme reads it.
