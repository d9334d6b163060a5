import os

# On a busy machine, libdivsufsort's threads spin for longer than thousands of tiny cases take to sort.
os.environ.setdefault("OMP_NUM_THREADS", "1")
