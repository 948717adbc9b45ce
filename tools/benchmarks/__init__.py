"""The sections of tools/bench. A new one is a module with `measure`, and a row in main.SECTIONS."""
