"""Writes GraphDefs as text, for tests that run without TensorFlow."""

from typing import Optional, Sequence

FLOAT = "type: DT_FLOAT"


def node(name: str, op: str, *inputs: str, **attributes: str) -> bytes:
    """Each attribute is the text of an AttrValue."""
    fields = [f'name: "{name}" op: "{op}"', *(f'input: "{each}"' for each in inputs)]
    fields += [f'attr {{ key: "{key}" value {{ {text} }} }}' for key, text in attributes.items()]
    return f"node {{ {' '.join(fields)} }}\n".encode()


def dims(shape: Optional[Sequence[int]]) -> str:
    if shape is None:
        return "unknown_rank: true"
    return " ".join(f"dim {{ size: {size} }}" for size in shape)


def placeholder(name: str, dtype: str = "FLOAT", shape: Optional[Sequence[int]] = None) -> bytes:
    return node(name, "Placeholder", dtype=f"type: DT_{dtype}", shape=f"shape {{ {dims(shape)} }}")


def constant(name: str, value: float, shape: Sequence[int] = ()) -> bytes:
    tensor = f"dtype: DT_FLOAT tensor_shape {{ {dims(shape)} }} float_val: {value}"
    return node(name, "Const", dtype=FLOAT, value=f"tensor {{ {tensor} }}")


def variable(name: str, shape: Sequence[int] = (), dtype: str = "FLOAT") -> bytes:
    return node(name, "VariableV2", dtype=f"type: DT_{dtype}", shape=f"shape {{ {dims(shape)} }}")


def counter(name: str, shape: Sequence[int] = ()) -> bytes:
    """A variable, which NAME/init sets to 0 and NAME/add raises by 1."""
    return (
        variable(name, shape)
        + constant(f"{name}/zero", 0, shape)
        + constant(f"{name}/one", 1, shape)
        + node(f"{name}/init", "Assign", name, f"{name}/zero", T=FLOAT)
        + node(f"{name}/add", "AssignAdd", name, f"{name}/one", T=FLOAT)
    )


def endless_loop(name: str) -> bytes:
    """NAME:0 never comes."""
    frame = {"T": FLOAT, "frame_name": f's: "{name}"'}
    start, entered, merged = f"{name}/start", f"{name}/enter", f"{name}/merge"
    return (
        constant(start, 1)
        + node(entered, "Enter", start, **frame)
        + node(merged, "Merge", entered, f"{name}/next", T=FLOAT, N="i: 2")
        + node(f"{name}/again", "Equal", merged, merged, T=FLOAT)
        + node(f"{name}/cond", "LoopCond", f"{name}/again")
        + node(f"{name}/switch", "Switch", merged, f"{name}/cond", T=FLOAT)
        + node(f"{name}/body", "Neg", f"{name}/switch:1", T=FLOAT)
        + node(f"{name}/next", "NextIteration", f"{name}/body", T=FLOAT)
        + node(name, "Exit", f"{name}/switch", T=FLOAT)
    )
