import os
from importlib.metadata import version as installed_version

from docutils import nodes
from latex2mathml.converter import convert

project = "sk_hidden"
copyright = "2027, the sk_hidden developers"
release = installed_version("sk_hidden")

extensions = [
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.doctest",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
autodoc_typehints = "none"
numpydoc_show_class_members = False

html_theme = "pydata_sphinx_theme"
html_title = "sk_hidden"
html_show_sourcelink = False
html_math_renderer = "mathml"  # which browsers draw with no script, and so offline

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    # Without the recordings, the examples that need them are shown but not run.
    "filename_pattern": r"plot_" if "SK_HIDDEN_DATA" in os.environ else r"plot_(?!data_)",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "remove_config_comments": True,
}


def write_mathml(translator, node):
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    translator.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
