// Package filecoin makes Filecoin's proofs from their vanilla proofs. The top-level package of
// that name is its public part. [FamilyOf] offers a circuit to the command line and the service.
//
// [Family] is for other circuits of bellman's, whose assignments the caller has synthesized.
// Package [bellman] has the file formats.
package filecoin
