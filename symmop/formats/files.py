"""Saving and loading models. The extension of the file names its format."""

from __future__ import annotations

import codecs
import gzip
from typing import TYPE_CHECKING

from symmop.core.errors import ModelError, SymmopError, quoted
from symmop.formats import disk

if TYPE_CHECKING:
    from symmop.formats.native.document import Model

_READABLE = ".model, .json, .net, .bif, .xml, .bifxml, .xdsl, .rds, .rda and .rdata"


def load(path: disk.PathLike, *, encoding: str = "utf-8") -> Model:
    """Read the model in a local file. Nothing in the file is ever executed.

    A ``.model`` file holds the lines that `model` reads. The other formats are symmop's own
    and pgmpy's Gaussian ``.json``, Hugin's ``.net``, ``.bif``,
    XMLBIF's ``.xml``, GeNIe's ``.xdsl``, and bnlearn's ``.rds`` and ``.rda``. Any of them may end
    in ``.gz`` too. ``encoding`` is that of a text file other than XML.

    >>> sm.save(sm.datasets.five_node_example(), "example.json")
    >>> sm.load("example.json").edges
    [('Y', 'W'), ('S', 'T'), ('W', 'T'), ('W', 'U')]
    """
    file = disk.local_path(path)
    with disk.at(file):
        try:
            match disk.extension(file):
                case ".model":
                    from symmop.network.notation.reading import model

                    return model(disk.decode(disk.read_bytes(file), encoding))
                case ".json":
                    return _from_json(disk.decode(disk.read_bytes(file), encoding))
                case ".net" | ".oobn" | ".hugin":
                    from symmop.formats.hugin import read_hugin

                    return read_hugin(disk.decode(disk.read_bytes(file), encoding))
                case ".bif":
                    from symmop.formats.bif import read_bif

                    data = disk.read_bytes(file)
                    if data.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<"):
                        return _from_xml(data)
                    return read_bif(disk.decode(data, encoding))
                case ".xdsl" | ".xml" | ".bifxml" | ".xmlbif":
                    return _from_xml(disk.read_bytes(file))
                case ".rds" | ".rda" | ".rdata":
                    from symmop.formats.bnlearn import read_bnlearn

                    return read_bnlearn(disk.read_bytes(file, packed=True))
        except RecursionError:
            raise ModelError("the file is nested too deeply to be a model") from None
        raise ModelError(
            f"the extension names no model format; load reads {_READABLE} files, "
            "and read_table reads tables of data"
        )


def _from_json(text: str) -> Model:
    from symmop.formats.entries import parse_json
    from symmop.formats.native.document import read_document
    from symmop.formats.pgmpy import read_pgmpy

    document = parse_json(text)
    return read_pgmpy(document) if document.has("cpds") else read_document(document)


def _from_xml(data: bytes) -> Model:
    """XML declares its own encoding, and its outer element names the format."""
    from xml.etree import ElementTree

    from symmop.formats.genie import read_genie
    from symmop.formats.xmlbif import read_xmlbif

    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ModelError(f"this is not valid XML: {error}") from None
    if root.tag == "smile":
        return read_genie(root)
    if root.tag.rpartition("}")[2].upper() == "BIF":
        return read_xmlbif(root)
    raise ModelError(f"the outer element is {quoted(root.tag)}, not GeNIe's 'smile' or 'BIF'")


def _lines(network: Model) -> str:
    from symmop.network.network import Network
    from symmop.network.notation.reading import model
    from symmop.network.notation.writing import notation

    if not isinstance(network, Network):
        raise ModelError(
            f"a .model file holds a Network, not a {type(network).__name__}; use .json"
        )
    try:
        model(text := notation(network))  # A file that cannot be opened must not be written.
    except SymmopError as error:
        raise ModelError(f"a .model file cannot hold this network: {error}; use .json") from None
    return text + "\n"


def save(model: Model, path: disk.PathLike) -> None:
    """Write a model to a file. If that fails or is interrupted, an older file stays whole.

    ``.json`` keeps any model exactly. ``.model`` takes a network that the notation of `model` can
    say, without its name and its fit reports.
    Hugin's ``.net`` takes a network of tables and Gaussians,
    with its numbers rounded to doubles. Add ``.gz`` to compress either.

    >>> sm.save(sm.MoP({(0, 1): "2*x/3"}, "x"), "slope.json")
    >>> sm.load("slope.json")("1/2")
    1/3
    """
    file = disk.local_path(path)
    with disk.at(file):
        match disk.extension(file):
            case ".json":
                from symmop.formats.entries import json_text
                from symmop.formats.native.document import write_document

                text = json_text(write_document(model))
            case ".model":
                text = _lines(model)
            case ".net":
                from symmop.formats.hugin_writer import write_hugin

                text = write_hugin(model)
            case _:
                raise ModelError("the extension must be .json, .model, or .net for Hugin")
        # In JSON, the escape of a lone surrogate in a name reads back as that surrogate.
        data = text.encode("utf-8", "backslashreplace")
        with disk.atomic_write(file) as draft:
            is_packed = file.suffix.lower() == ".gz"
            draft.write_bytes(gzip.compress(data, 6, mtime=0) if is_packed else data)
