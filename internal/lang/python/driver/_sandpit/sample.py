"""A program for warmup to rehearse with. It loads no module, and prints to nowhere."""

values = [len(__name__)]
nowhere = type("Nowhere", (), {"write": len})
print(values[0] + 1, f"{values}", file=nowhere)  # type: ignore[call-overload]
