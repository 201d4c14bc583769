"""Lists the functions that a header defines, as a script: libclang may crash or hang, and so runs apart from us.

`libclang_process.py LIBRARY HEADER SOURCE OUTPUT FLAG...` writes the JSON that `declarations.Declarations` describes.
"""

import contextlib
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from ctypes import POINTER, Structure, c_uint
from typing import Any

from clang import cindex
from clang.cindex import AccessSpecifier, CursorKind, RefQualifierKind, TemplateArgumentKind, TypeKind

MAX_FIELDS = 256
INSTANCE = "wp_instance_"
_METHODS = (CursorKind.CXX_METHOD, CursorKind.CONVERSION_FUNCTION, CursorKind.CONSTRUCTOR, CursorKind.DESTRUCTOR)
_FUNCTIONS = (CursorKind.FUNCTION_DECL, *_METHODS)
_CLASSES = (CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL, CursorKind.UNION_DECL)
_CLASS_TEMPLATES = (CursorKind.CLASS_TEMPLATE, CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION)
_SCOPES = (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL, CursorKind.FRIEND_DECL)
_HIDDEN = (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED)
_NUMBERS = re.compile(r"BOOL|CHAR(_[US]|16|32)|WCHAR|SCHAR|UCHAR|U?(SHORT|INT|LONG|LONGLONG|INT128)|FLOAT(16)?|DOUBLE")
_VOLATILE_METHOD = re.compile(r"\)( const)? volatile( &+)?( noexcept)?$")
_FLOAT_CLASSES = ("__half", "__nv_bfloat16")
_WORDS = {8: "unsigned long long", 4: "unsigned int", 2: "unsigned short", 1: "unsigned char"}
_PASSING = {TypeKind.LVALUEREFERENCE: "reference", TypeKind.RVALUEREFERENCE: "reference", TypeKind.POINTER: "pointer"}


class PassedOver(Exception):
    """Why no call of a function can be written."""


def _spelling(kind: Any) -> str:
    return re.sub(r"\(anonymous namespace\)::|\s*\b__restrict\b", "", kind.get_canonical().spelling)


def _unqualified(kind: Any) -> str:
    return re.sub(r"^((const|volatile) )+", "", _spelling(kind))


def _members(kind: Any) -> Iterator[tuple[str, Any, int, Any]]:
    """Each base and field of a class: its name, type, offset in bits, and declaration."""
    for base in kind.get_bases():
        if base.is_virtual_base():
            raise PassedOver(f"{_unqualified(kind)} has a virtual base")
        yield "", base.type, base.get_base_offsetof(kind.get_declaration()), base
    for field in kind.get_fields():
        name = f".{field.spelling}" if field.spelling.isidentifier() else ""
        yield name, field.type, field.get_field_offsetof(), field


def _fields(kind: Any, path: str = "", offset: int = 0, hidden: bool = False) -> Iterator[dict[str, Any]]:
    """The numbers that a value consists of. A union, or a struct with bit-fields, consists of words."""
    kind = kind.get_canonical()
    name, size = _unqualified(kind), kind.get_size()
    if size < 0:
        raise PassedOver(f"the size of {name} is not known")
    if kind.kind == TypeKind.ENUM:
        yield from (each | {"form": "enum"} for each in _fields(kind.get_declaration().enum_type, path, offset, hidden))
    elif _NUMBERS.fullmatch(kind.kind.name) or name in _FLOAT_CLASSES:
        if offset % size:
            raise PassedOver(f"the field {path[1:]} is not aligned")
        yield {"path": path, "type": name, "offset": offset, "size": size, "is_hidden": hidden}
    elif kind.kind == TypeKind.CONSTANTARRAY:
        step = kind.element_type.get_size()
        for index in range(min(kind.element_count, MAX_FIELDS + 1)):
            yield from _fields(kind.element_type, f"{path}[{index}]", offset + index * step, hidden)
    elif kind.kind == TypeKind.RECORD:
        around = re.sub(r"\(unnamed.*?\)|\(anonymous.*?\)|\w+::", "", name) + ";" if path else ""
        for each in _class_fields(kind, path, offset, hidden):
            yield each | {"classes": around + each.get("classes", "")}
    else:
        raise PassedOver(f"it takes or gives a {name}, which is neither a number nor made of numbers")


def _class_fields(kind: Any, path: str, offset: int, hidden: bool) -> Iterator[dict[str, Any]]:
    if any(method.is_virtual_method() for method in kind.get_methods()):
        raise PassedOver(f"{_unqualified(kind)} has virtual functions")
    members = list(_members(kind))
    has_bit_fields = any(each.kind == CursorKind.FIELD_DECL and each.is_bitfield() for *_, each in members)
    if has_bit_fields or kind.get_declaration().kind == CursorKind.UNION_DECL:
        step, size = min(kind.get_align(), 8), kind.get_size()
        hidden |= any(each.access_specifier in _HIDDEN for *_, each in members)
        used = 0
        for name, member, bits, each in members:
            is_bit_field = each.kind == CursorKind.FIELD_DECL and each.is_bitfield()
            width = each.get_bitfield_width() * bool(name) if is_bit_field else 8 * member.get_size()
            used |= ((1 << width) - 1) << bits
        for start in range(0, size, step):
            place = path if step == size else f"{path}.word{start // step}"
            word = {"path": place, "type": _WORDS[step], "offset": offset + start, "size": step, "is_hidden": hidden}
            yield word | {"form": "word", "padding": (~used >> 8 * start) % (1 << 8 * step)}
        return
    for name, member, bits, declaration in members:
        yield from _fields(member, path + name, offset + bits // 8, hidden or declaration.access_specifier in _HIDDEN)


def _with_paths_apart(fields: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Inputs are known by their names, and the fields of two bases, or two unnamed unions, may have the same."""
    counts = Counter(each["path"] for each in fields)
    return [
        each if counts[each["path"]] == 1 else each | {"path": f"{each['path']}@{each['offset']}", "form": "word"}
        for each in fields
    ]


def _with_names_apart(parameters: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those of a pack have one name."""
    while len(counts := Counter(each["name"] for each in parameters)) < len(parameters):
        parameters = [
            each if counts[each["name"]] == 1 else each | {"name": f"{each['name']}_{place}"}
            for place, each in enumerate(parameters)
        ]
    return parameters


def _value(name: str, kind: Any) -> dict[str, Any]:
    kind = kind.get_canonical()
    is_decayed = kind.kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY)
    passing = "pointer" if is_decayed else _PASSING.get(kind.kind, "value")
    target = kind.element_type if is_decayed else kind.get_pointee() if kind.kind in _PASSING else kind
    is_untyped = target.kind == TypeKind.VOID
    fields = [] if is_untyped else _with_paths_apart(list(_fields(target)))
    if len(fields) > MAX_FIELDS:
        raise PassedOver(f"{_unqualified(target)} has more than {MAX_FIELDS} fields")
    return {
        "name": name,
        "type": _unqualified(target),
        "size": 0 if is_untyped else target.get_size(),
        "passing": passing,
        "is_const": _spelling(kind if is_decayed else target).startswith("const "),
        "is_volatile": _spelling(kind if is_decayed else target).removeprefix("const ").startswith("volatile "),
        "is_rvalue": kind.kind == TypeKind.RVALUEREFERENCE,
        "fields": fields,
    }


def _scope(cursor: Any) -> str:
    """What goes before its name in a call."""
    parent = cursor.semantic_parent
    if parent is None or parent.kind == CursorKind.TRANSLATION_UNIT:
        return ""
    if parent.kind in _CLASSES and parent.type.spelling:
        return f"{_spelling(parent.type)}::"
    is_unwritten = parent.kind == CursorKind.NAMESPACE and cindex.conf.lib.clang_Cursor_isInlineNamespace(parent)
    return _scope(parent) + (f"{parent.spelling}::" if parent.spelling.isidentifier() and not is_unwritten else "")


def _template_arguments(cursor: Any) -> str:
    def argument(place: int) -> str:
        kind = cursor.get_template_argument_kind(place)
        if kind == TemplateArgumentKind.TYPE:
            return _spelling(cursor.get_template_argument_type(place))
        if kind == TemplateArgumentKind.INTEGRAL:
            return str(cursor.get_template_argument_value(place))
        raise PassedOver("its template arguments are not all types and integers; name it with --instantiate")

    count = cursor.get_num_template_arguments()
    return f"<{', '.join(map(argument, range(count)))}>" if count > 0 else ""


def _has_default(parameter: Any) -> bool:
    """An array's bound passes for one too, and the call that leaves it out then does not compile."""
    has_expression = any(child.kind.is_expression() for child in parameter.get_children())
    return has_expression or any(token.spelling == "=" for token in parameter.get_tokens())


def _refuse_uncallable(cursor: Any) -> None:
    if any(child.kind == CursorKind.CUDAGLOBAL_ATTR for child in cursor.get_children()):
        raise PassedOver("it is a kernel; launch it in a claim, with `warpproof.kernel`")
    if cursor.kind == CursorKind.DESTRUCTOR:
        raise PassedOver("it is a destructor")
    if cursor.access_specifier in _HIDDEN and cursor.kind != CursorKind.FUNCTION_DECL:
        raise PassedOver("it is not public")
    if cindex.conf.lib.clang_isInvalidDeclaration(cursor):
        raise PassedOver("libclang cannot read its declaration")
    if cursor.type.is_function_variadic():
        raise PassedOver("it takes any number of arguments")


def _call(cursor: Any, callee: str) -> dict[str, Any]:
    _refuse_uncallable(cursor)
    is_constructor = cursor.kind == CursorKind.CONSTRUCTOR
    has_object = not (is_constructor or cursor.kind == CursorKind.FUNCTION_DECL or cursor.is_static_method())
    result = _value("the result", cursor.semantic_parent.type if is_constructor else cursor.result_type)
    if result["passing"] == "pointer":
        raise PassedOver("it returns a pointer")
    parameters: list[dict[str, Any]] = [
        _value(each.spelling or f"argument{place}", each.type) | {"has_default": _has_default(each)}
        for place, each in enumerate(cursor.get_arguments(), 1)
    ]
    if has_object:
        this = _value("this", cursor.semantic_parent.type)
        this["is_volatile"] = _VOLATILE_METHOD.search(_spelling(cursor.type)) is not None
        this["is_rvalue"] = cursor.type.get_ref_qualifier() == RefQualifierKind.RVALUE
        parameters.insert(0, this | {"passing": "reference", "is_const": cursor.is_const_method()})
    is_friend = cursor.kind == CursorKind.FUNCTION_DECL and cursor.lexical_parent.kind in _CLASSES
    callee = cursor.spelling if is_friend else callee
    return {
        "is_friend": is_friend,
        "kind": "constructor" if is_constructor else "member" if has_object else "free",
        "callee": callee or _scope(cursor) + cursor.spelling + _template_arguments(cursor),
        "type": _spelling(cursor.type),
        "parameters": _with_names_apart(parameters),
        "result": None if result["type"] == "void" else result,
    }


def _function(cursor: Any, *, is_template: bool, written: str = "", callee: str = "") -> dict[str, Any]:
    owner = cursor.semantic_parent
    is_member = owner.kind in (*_CLASSES, *_CLASS_TEMPLATES)
    types = cursor.type.argument_types() if cursor.type.kind == TypeKind.FUNCTIONPROTO else ()
    name = cursor.spelling if cursor.spelling.startswith("operator") else cursor.spelling.partition("<")[0]
    function = {
        "name": f"{owner.spelling}::{name}" if is_member else name,
        "scope": _scope(cursor),
        "parameter_types": ", ".join(each.spelling if is_template else _spelling(each) for each in types),
        "is_const": bool(cursor.is_const_method()),
        "instance": written,
        "is_template": is_template,
        "file": cursor.location.file.name,
        "line": cursor.location.line,
        "last_line": cursor.extent.end.line,
    }
    try:
        if is_template:
            raise PassedOver("it is a template; name its instances with --instantiate")
        return function | {"call": _call(cursor, callee)}
    except PassedOver as reason:
        return function | {"reason": str(reason)}


def _lambda(variable: Any) -> dict[str, Any]:
    place = {"file": variable.location.file.name, "line": variable.location.line, "last_line": variable.extent.end.line}
    plain = {"parameter_types": "", "is_const": False, "instance": "", "is_template": False}
    reason = "it is a lambda; call it from a function"
    return {"name": variable.spelling, "scope": _scope(variable), "reason": reason, **plain, **place}


def _is_worth_calling(method: Any) -> bool:
    """Of those that the compiler writes, a default constructor has the fields' initial values, and == their meaning."""
    is_telling = method.is_default_constructor() or method.spelling in ("operator==", "operator<=>")
    return not method.is_deleted_method() and (is_telling or not method.is_default_method())


def _has_body(cursor: Any) -> bool:
    if cursor.is_default_method() or cursor.is_deleted_method():
        return _is_worth_calling(cursor)
    return bool(cursor.is_definition()) or any(each.kind == CursorKind.COMPOUND_STMT for each in cursor.get_children())


def _functions(cursors: Iterable[Any], header: str, in_template: bool = False) -> Iterator[dict[str, Any]]:
    for cursor in cursors:
        if cursor.kind in _SCOPES:  # another file may open the namespace in which the header is included
            yield from _functions(cursor.get_children(), header, in_template)
        elif cursor.location.file is None or cursor.location.file.name != header:
            continue
        elif cursor.kind in (*_CLASSES, *_CLASS_TEMPLATES):
            yield from _functions(cursor.get_children(), header, in_template or cursor.kind in _CLASS_TEMPLATES)
        elif cursor.kind in (*_FUNCTIONS, CursorKind.FUNCTION_TEMPLATE) and _has_body(cursor):
            is_template = cursor.kind == CursorKind.FUNCTION_TEMPLATE or cursor.semantic_parent.kind in _CLASS_TEMPLATES
            yield _function(cursor, is_template=in_template or is_template)
        elif cursor.kind == CursorKind.VAR_DECL and cursor.type.get_canonical().spelling.count("(lambda at"):
            yield _lambda(cursor)


def _instances(cursors: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """The source tries each as a function and as a class, in variables whose annotations say how it was written."""
    for variable in cursors:
        if variable.kind != CursorKind.VAR_DECL or not variable.spelling.startswith(INSTANCE):
            continue
        parts = list(variable.walk_preorder())
        written = "".join(each.spelling for each in parts if each.kind == CursorKind.ANNOTATE_ATTR)
        kind = variable.type.get_canonical()
        named = [each.referenced for each in parts if each.kind == CursorKind.DECL_REF_EXPR]
        if variable.spelling.endswith("_class"):
            owner = kind.element_type if kind.kind == TypeKind.CONSTANTARRAY else kind
            for method in owner.get_methods() if owner.kind == TypeKind.RECORD else ():
                if _is_worth_calling(method):
                    yield _function(method, is_template=False, written=written)
        elif written and named and named[0].kind in _FUNCTIONS and kind.kind != TypeKind.INVALID:
            yield _function(named[0], is_template=False, written=written, callee=written)


def _inclusions(cursors: Iterable[Any]) -> Iterator[tuple[str, str]]:
    """How each header that is read was named, and its file."""
    for cursor in cursors:
        if cursor.kind == CursorKind.INCLUSION_DIRECTIVE:
            with contextlib.suppress(AssertionError):  # it was not found
                yield cursor.spelling, os.path.realpath(cursor.get_included_file().name)


class _Ranges(Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(cindex.SourceRange)))


def _dropped_lines(unit: Any, header: Any) -> list[tuple[int, int]]:
    skipped = cindex.conf.lib.clang_getSkippedRanges
    skipped.argtypes, skipped.restype = [cindex.TranslationUnit, cindex.File], POINTER(_Ranges)
    found = skipped(unit, header).contents
    return [(each.start.line, each.end.line) for each in found.ranges[: found.count]]


def main(library: str, header: str, source: str, output: str, *flags: str) -> None:
    cindex.Config.set_library_file(library)
    for name in ("clang_isInvalidDeclaration", "clang_Cursor_isInlineNamespace"):
        getattr(cindex.conf.lib, name).argtypes = [cindex.Cursor]
    options = cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD | 0x200  # keep going after a fatal error
    unit = cindex.Index.create().parse(source, args=flags, options=options)
    file = cindex.File.from_name(unit, header)
    macros = {CursorKind.MACRO_DEFINITION.value, CursorKind.MACRO_INSTANTIATION.value}  # most of all the cursors
    cursors = [each for each in unit.cursor.get_children() if each._kind_id not in macros]
    errors = [each for each in unit.diagnostics if each.severity >= cindex.Diagnostic.Error and each.location.file]

    def place(name: str) -> str:
        return "" if name == source else os.path.normpath(name)

    listed = {
        "functions": [*_functions(cursors, file.name), *_instances(cursors)],
        "inclusions": sorted(set(_inclusions(cursors))),
        "dropped": _dropped_lines(unit, file),
        "errors": [(place(each.location.file.name), each.location.line, each.spelling) for each in errors],
    }
    with open(output, "w") as written:
        json.dump(listed, written)


if __name__ == "__main__":
    main(*sys.argv[1:])
