"""Small made-up mail, written by the standard library."""

import random
from email.message import EmailMessage

WORDS = {
    "ham": ["meeting", "agenda", "review", "lunch", "draft", "budget", "notes", "thanks"],
    "spam": ["winner", "prize", "free", "offer", "pills", "cheap", "click", "casino"],
}


def message(subject="Hello", body="Some text.", **headers):
    built = EmailMessage()
    built["From"], built["To"], built["Subject"] = "a@example.org", "b@example.org", subject
    for name, value in headers.items():
        built[name.replace("_", "-")] = value
    built.set_content(body)
    return built


def typical(label, seed):
    words = random.Random(seed).choices([*WORDS[label], "the", "today", "your"], k=14)
    return message(" ".join(words[:2]), " ".join(words[2:]))


def write_folders(root, count):
    """`count` messages in each of root/ham and root/spam."""
    for label in WORDS:
        (root / label).mkdir(parents=True)
        for number in range(count):
            (root / label / f"{number}.eml").write_bytes(bytes(typical(label, f"{label}{number}")))
    return root
