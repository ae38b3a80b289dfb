pragma circom 2.0.0;

template NonZero() {
  signal input in;
  signal inverse;
  inverse <-- in != 0 ? 1 / in : 0;
  in * inverse === 1;
}

// rounds sets how long the calculator runs.
template Checks() {
  signal input values[2][2];
  signal input divisor;
  signal input rounds;
  signal output out;
  signal total;

  component nonZero = NonZero();
  nonZero.in <== divisor;
  log(divisor);

  var sum = 0;
  for (var i = 0; i != rounds; i++) { sum += values[1][1] \ values[1][0]; }
  total <-- sum;
  out <== values[0][0] * values[0][1] + total;
}

component main = Checks();
