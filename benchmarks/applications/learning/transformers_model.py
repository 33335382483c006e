"""A Transformers model class, as a script imports it before it loads any weights."""

from transformers import BertModel

print(BertModel.base_model_prefix)
