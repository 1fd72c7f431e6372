"""The plain form of a torch.export file, which is what a repair writes.

torch.export.load unpickles, imports and evaluates parts of a file. So it is given a new file, written from these
classes. A field that they do not list is left out, and a value of another form is refused.
"""

import io
import json
import re
import zipfile
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Json, PlainSerializer, ValidationError

from robust_tcav.core.messages import StudyError
from robust_tcav.core.own_code import holds_code

DATA = re.compile(r"data/(weights/weight|constants/tensor)_\d+|archive_(format|version)|byteorder|\.data/\w+")
TENSOR_LIST = re.compile(r"data/(weights|constants)/model_\w+_config\.json")
UNNEEDED = re.compile(r"extra/.*|data/sample_inputs/model\.pt")
PATH = r"[\w.@+ -]*"  # of a module or a weight
OPERATION = (
    r"torch\.ops\.aten\.(?!from_file|save|_print|_)\w+\.\w+|torch\.ops\.aten\._(assert|unsafe|to_copy|softmax|"
    r"native_batch|adaptive|scaled_dot|native_multi|transformer|upsample|weight_norm|_and__|_or__)\w*\.\w+|"
    r"_operator\.(getitem|add|sub|mul|floordiv|mod|eq|ne|[gl][et])"
)
SIZE = r"([\d (),=-]|'[su]\d+'|\b(True|positive|nonnegative|integer|Symbol|Integer|Add|Mul|FloorDiv|Mod|Max|Min)\b)*"


def _matching(pattern: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(text)
        return text

    return AfterValidator(check)


# Names reach the Python source that PyTorch writes for the graph.
Name = Annotated[str, _matching(r"\w*")]
DottedName = Annotated[str, _matching(PATH)]
Text = Annotated[str, _matching(r"[\w.,> -]*")]
Number = float | Literal["Infinity", "-Infinity", "NaN"]
AS_JSON_TEXT = PlainSerializer(lambda value: json.dumps(value, default=lambda part: part.model_dump()))


class OneOf(BaseModel):
    """Just one of its fields is given, so an unknown one cannot be left out."""

    model_config = ConfigDict(extra="forbid")


class Device(BaseModel):
    """Whichever it was exported on, it is read onto the CPU."""

    type: Annotated[str, PlainSerializer(lambda _: "cpu")]
    index: Annotated[int | None, PlainSerializer(lambda _: None)] = None


class Named(BaseModel):
    name: Name


class Expression(BaseModel):
    expr_str: Annotated[str, _matching(SIZE)]
    hint: "Scalar | None" = None


class Scalar(OneOf):
    as_int: int | None = None
    as_bool: bool | None = None
    as_float: Number | None = None
    as_name: Name | None = None
    as_expr: Expression | None = None


class Argument(OneOf):
    as_none: bool | None = None
    as_tensor: Named | None = None
    as_tensors: list[Named] | None = None
    as_optional_tensor: "Argument | None" = None
    as_optional_tensors: "list[Argument] | None" = None
    as_int: int | None = None
    as_ints: list[int] | None = None
    as_float: Number | None = None
    as_floats: list[Number] | None = None
    as_bool: bool | None = None
    as_bools: list[bool] | None = None
    as_string: Text | None = None
    as_sym_int: Scalar | None = None
    as_sym_ints: list[Scalar] | None = None
    as_sym_bool: Scalar | None = None
    as_sym_float: Scalar | None = None
    as_scalar_type: int | None = None
    as_memory_format: int | None = None
    as_layout: int | None = None
    as_device: Device | None = None


class NamedArgument(Named):
    arg: Argument
    kind: int | None = None


class Notes(BaseModel):
    nn_module_stack: str = ""  # it is only split, and its paths are checked where they are used


class Node(BaseModel):
    target: Annotated[str, _matching(OPERATION)]
    name: Name | None = None
    inputs: list[NamedArgument]
    outputs: list[Argument]
    metadata: Notes


class Tensor(BaseModel):
    dtype: int
    sizes: list[Scalar]
    strides: list[Scalar]
    storage_offset: Scalar
    layout: int
    requires_grad: bool
    device: Device


class Graph(BaseModel):
    inputs: list[Argument]
    outputs: list[Argument]
    nodes: list[Node]
    tensor_values: dict[Name, Tensor]
    sym_int_values: dict[Name, Scalar]
    sym_bool_values: dict[Name, Scalar]
    sym_float_values: dict[Name, Scalar] = {}
    is_single_tensor_return: bool = False


class Role(BaseModel):
    """Of one of the graph's inputs or outputs."""

    arg: Argument | Named
    parameter_name: DottedName = ""
    buffer_name: DottedName = ""
    tensor_constant_name: DottedName = ""
    user_input_name: Name = ""
    persistent: bool = True


class Signature(BaseModel):
    input_specs: list[dict[Literal["user_input", "parameter", "buffer", "tensor_constant"], Role]]
    output_specs: list[dict[Literal["user_output", "buffer_mutation", "user_input_mutation"], Role]]


class Tree(BaseModel):
    """How tensors are nested. The context of a dictionary is its keys."""

    type: Literal["builtins.tuple", "builtins.list", "builtins.dict"] | None
    context: Literal["null"] | Annotated[Json[list[DottedName | int]], AS_JSON_TEXT] | None
    children_spec: "list[Tree]"


class CallSignature(BaseModel):
    inputs: list[Argument]
    outputs: list[Argument]
    in_spec: Annotated[Json[tuple[Literal[1], Tree]], AS_JSON_TEXT]
    out_spec: Annotated[Json[tuple[Literal[1], Tree]], AS_JSON_TEXT]
    forward_arg_names: list[Name] | None = None


class Call(BaseModel):
    fqn: DottedName
    signature: CallSignature | None = None


class GraphModule(BaseModel):
    graph: Graph
    signature: Signature
    module_call_graph: list[Call]


class Program(BaseModel):
    graph_module: GraphModule
    opset_version: dict[Literal["aten"], int]
    range_constraints: dict[Name, dict[Literal["min_val", "max_val"], int | None]]
    schema_version: dict[Literal["major", "minor"], int]
    verifiers: list[Literal["TRAINING", "ATEN"]]


class StoredTensor(BaseModel):
    path_name: Annotated[str, _matching(r"(weight|tensor)_\d+")]
    is_param: bool
    use_pickle: Literal[False]
    tensor_meta: Tensor


class StoredTensors(BaseModel):
    config: dict[DottedName, StoredTensor]


def plain_copy(path: Path) -> io.BytesIO:
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            inner = name.partition("/")[2]
            if DATA.fullmatch(inner):
                copy.writestr(f"model/{inner}", archive.read(name))
            elif inner == "models/model.json":
                copy.writestr(f"model/{inner}", _rewritten(Program, json.loads(archive.read(name)), path))
            elif TENSOR_LIST.fullmatch(inner):
                copy.writestr(f"model/{inner}", _rewritten(StoredTensors, json.loads(archive.read(name)), path))
            elif not UNNEEDED.fullmatch(inner):
                raise StudyError(holds_code(path, name))
        copy.writestr("model/data/sample_inputs/model.pt", b"")
    content.seek(0)
    return content


def _rewritten(form: type[BaseModel], description: Any, path: Path) -> str:
    try:
        return json.dumps(form.model_validate(description).model_dump(exclude_unset=True))
    except ValidationError as error:
        problem = error.errors()[0]
        raise StudyError(holds_code(path, f"{problem['loc'][-1]}: {problem['input']}"[:80])) from None
