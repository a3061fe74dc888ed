"""Turns text into speech. Over MCP the sound file comes back as audio."""

import subprocess
import wave


def handler(params: dict[str, str]) -> dict[str, object]:
    text = params.get("text", "Hello from the sandbox.")
    voice = params.get("voice", "en")
    # On standard input, text that starts with a dash is not taken for an option.
    command = ["espeak-ng", "-v", voice, "-w", "speech.wav", "--stdin"]
    subprocess.run(command, input=text, text=True, check=True)
    with wave.open("speech.wav") as sound:
        seconds = sound.getnframes() / sound.getframerate()
    return {"file": "speech.wav", "seconds": round(seconds, 1)}
