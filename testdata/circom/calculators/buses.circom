pragma circom 2.2.0;

bus Point() { signal x; signal y; }
bus Path(n) { Point() points[n]; signal weights[2]; }

template Buses() {
  input Path(2) path;
  input Point() corners[2];
  signal input scale;
  signal output out;

  signal area <== path.points[0].x * path.points[1].y + path.weights[1];
  log("area", area, "of", 2);
  out <== area * scale + corners[0].y - corners[1].x;
}

component main = Buses();
