// Package ceremony makes production keys for circom's circuits, on a card or on the CPU. Its files and hashes are
// those of snarkjs, so either tool can take any step of one ceremony.
//
// The first phase serves every circuit up to a size: [Runner.NewPowers], [Runner.ContributeToPowers] for each party,
// and [Runner.PreparePowers]. The second is for one circuit: [Runner.NewKey], and [Runner.ContributeToKey] for each party.
// A key is sound if one party of each phase kept its secrets. [Runner.VerifyPowers] and [Runner.VerifyKey] check the files.
//
// An operation writes its output in the directory OUTPUT.work, checks it, and only then gives it its name. It never
// replaces a file. [Runner.PreparePowers] and [Runner.NewKey] go on where an earlier call was stopped.
//
// A file that cannot be read or written gives a [*groth16.InputError], and one that is wrong an error that wraps [ErrInvalid].
package ceremony
