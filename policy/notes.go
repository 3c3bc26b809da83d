package policy

import (
	"strings"

	"geosync/policy/merge"
)

// templateUnit is the unit that holds the writer's whole document, less its local
// fields. It is the template for rendering: it gives a peer the origin's empty
// fields, defaults and order, and all clusters agree on it.
const templateUnit = "spelling"

// A note is a cell in which clusters tell each other about a key. It is in no document.
const (
	notePrefix = "note/"
	// apartNote, and a cluster: that cluster's key is another thing of the same name.
	apartNote = notePrefix + "apart/"
	// joinNote, and a cluster: that cluster has nothing against joining the note's lives.
	joinNote = notePrefix + "join/"
	// sideNote, and a cluster that made none of the lives: it shows the note's while their join waits.
	sideNote = notePrefix + "side/"
	// revokedNote, and the unit of a grant or an admin role: what is left of it in a key whose delete is held.
	revokedNote = notePrefix + "revoked"
	// keptNote marks a life that an operator started to keep a document, and no client by a create.
	keptNote = notePrefix + "kept"
	// releaseNote has the newest line of brokers that wrote the key, if the table is older.
	releaseNote = notePrefix + "release"
	// removedNote, and a cluster: that cluster's broker deleted a topic's policies.
	removedNote = notePrefix + "removed/"
	// absentNote, and a cluster: that cluster has no copy of the topic either.
	absentNote = notePrefix + "absent/"
	// wentNote says that they were deleted since every known copy of the topic was.
	wentNote = notePrefix + "went"
	// revivedNote marks a life that a cluster with another copy then started.
	revivedNote = notePrefix + "revived"
	// withdrawnNote, a cluster and the unit of a topic's grant: that cluster's broker took the grant out.
	withdrawnNote = notePrefix + "withdrawn/"
)

// IsNote tells a cell that no client wrote from a setting.
func IsNote(cell merge.Cell) bool { return strings.HasPrefix(cell.Unit, notePrefix) }

func note(value string) merge.Edit { return merge.Edit{Value: value, Kind: merge.Incidental} }
