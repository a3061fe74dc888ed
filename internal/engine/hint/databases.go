package hint

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// relativeDatabase finds one that is opened in the working folder, which is no mount.
var relativeDatabase = pattern(`(?:connect|Database(?:Sync)?)\(["'][\w.][^"':]*["']`)

// database explains one that lies in a read-only mount. SQLite's errors name no path, and are the same whether
// it had to write to the database or only to the files that it keeps beside one in WAL mode.
func database(r Evidence, printed string) string {
	if len(r.ReadOnly) == 0 || !r.Tier.Confines {
		return ""
	}
	if has(printed, `io error: cannot open file "`) && has(printed, "read-only file system", "permission denied") {
		for _, dir := range r.ReadOnly {
			if strings.Contains(printed, `"`+dir) && has(r.Code, "duckdb.connect(", "attach ") && !has(r.Code, "read_only") {
				return fmt.Sprintf("%s is mounted read-only: open a DuckDB database there with read_only=True, "+
					"or the operator can use --mount %s:copy", dir, folderOf(dir))
			}
		}
	}
	if !has(printed, "unable to open database file", "attempt to write a readonly database", "sqlite_cantopen") {
		return ""
	}
	if relativeDatabase().MatchString(r.Code) && !has(r.Code, "chdir", "cd ") {
		return ""
	}
	// A session's earlier call may have opened it, and a path may start with ~.
	subject, dir := "if the database is in a read-only mount,", "FOLDER"
	if i := slices.IndexFunc(r.ReadOnly, func(dir string) bool { return strings.Contains(r.Code+printed, dir) }); i >= 0 {
		subject, dir = r.ReadOnly[i]+" is mounted read-only, so", folderOf(r.ReadOnly[i])
	} else if len(r.ReadOnly) == 1 {
		dir = folderOf(r.ReadOnly[0])
	}
	where := ""
	if r.sharesRoot() {
		where = " (the copy is at $SANDPIT_COPY)"
	}
	return fmt.Sprintf("%s SQLite cannot create or change a database there, nor read one in WAL mode: "+
		"the operator can use --mount %s:copy%s; or open the URI file:PATH?immutable=1 (uri=True in Python), "+
		"which only reads, and misses what is still in the -wal file", subject, dir, where)
}

// folderOf is for a mount of the database alone, since only a folder can be a copy mount.
func folderOf(mount string) string {
	if slices.Contains([]string{".db", ".db3", ".sqlite", ".sqlite3", ".duckdb"}, path.Ext(mount)) {
		return path.Dir(mount)
	}
	return mount
}
