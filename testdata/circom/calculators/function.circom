pragma circom 2.0.4;

function nonZero(value, depth) {
  if (depth == 0) {
    assert(value != 0);
    return value;
  }
  return nonZero(value, depth - 1);
}

template Caller() {
  signal input in, depth;
  signal output out <-- nonZero(in, depth);
}

component main = Caller();
