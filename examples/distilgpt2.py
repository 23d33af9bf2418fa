"""Fine-tunes a pretrained language model on one sentence, and lets it go on from its first words.

python examples/distilgpt2.py [DEVICE]
"""

import sys

import berth.torch  # noqa: F401 (adds the device)
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"
device = sys.argv[1] if len(sys.argv) > 1 else "berth"

tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME).to(device)
text = tokenizer("A berth is where a ship rests between two voyages.", return_tensors="pt").to(
    device
)

optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
for _ in range(8):
    optimizer.zero_grad()
    loss = model(**text, labels=text.input_ids).loss
    loss.backward()
    optimizer.step()
    print(f"loss {loss.item():.3f}")

tokens = model.generate(text.input_ids[:, :3], max_new_tokens=9, pad_token_id=0)
print(tokenizer.decode(tokens[0]))
