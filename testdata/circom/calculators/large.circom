pragma circom 2.0.0;

// Each level takes about 4 KB.
function descend(depth) {
  var table[100];
  table[0] = depth;
  if (depth == 0) { return 0; }
  return table[0] + descend(depth - 1);
}

template Large(n) {
  signal input in;
  signal output squares[n];
  squares[0] <-- descend(in);
  for (var i = 1; i < n; i++) { squares[i] <-- squares[i - 1] * squares[i - 1]; }
}

component main = Large(2100);
