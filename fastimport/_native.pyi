from fastimport._fallback import *
