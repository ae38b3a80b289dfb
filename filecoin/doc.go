// Package filecoin makes Filecoin's proofs from their vanilla proofs: PoRep, SnapDeals,
// WindowPoSt and WinningPoSt, at every sector size.
//
// [ReadRequest] reads what Lotus or Curio has prepared, and the request names its [Circuit].
// [OpenKey] opens that circuit's key, [Key.Load] puts it on a prover's device, and [Key.Prove]
// gives the bytes that go on chain. [Circuit.Family] offers the same to the command line and
// the service.
//
// [Family] is for other circuits of bellman's, whose assignments the caller has synthesized.
// Package [bellman] has the file formats.
package filecoin
