"""Every command, by task: its module and its summary. `--help` needs nothing else."""

SECTIONS = {
    "Everyday": {
        "recall": ("reading", "Pack the best memories for a question into a token budget."),
        "search": ("reading", "List the memories that match, one line each."),
        "show": ("reading", "Give one memory's summary, or all of it."),
        "save": ("saving", "Save a memory."),
        "list": ("reading", "List memories, newest first."),
    },
    "Change memories": {
        "update": ("changing", "Change a memory's text or fields."),
        "edit": ("changing", "Open a memory in your editor."),
        "new": ("saving", "Write a memory in your editor."),
        "supersede": ("changing", "Retire a memory in favour of another."),
        "forget": ("changing", "Retract a memory."),
        "restore": ("changing", "Bring a retired memory back."),
        "feedback": ("changing", "Raise or lower a memory's confidence."),
        "save-session": ("saving", "Save several memories as one change (alias: ss)."),
        "observe": ("saving", "Keep raw notes in the inbox, out of recall."),
        "review": ("auditing", "Accept or reject proposed changes."),
    },
    "Look back": {
        "history": ("auditing", "Show who changed a memory, when and how."),
        "expand": ("auditing", "Resolve the [mem:ID] citations in a text."),
    },
    "Set up and run": {
        "init": ("setting_up", "Create a store."),
        "status": ("setting_up", "Count the memories and name unreadable files."),
        "index": ("setting_up", "Bring the index up to date now."),
        "completion": ("setting_up", "Print the completion script for a shell."),
    },
}
ALIASES = {"ss": "save-session"}
COMMANDS = {name: about for section in SECTIONS.values() for name, about in section.items()}
