# shellcheck shell=bash
# A project of each ecosystem goes from clone to patch, by its own tools, from a copy mount with no network.
projects=$WORK/projects
cp -r testdata/projects "$projects"

# in_copy SCRIPT runs it in a copy of $project, and applies the patch once it has seen that the host's files are untouched.
in_copy() {
	rm -rf "$project.out"
	"$SANDPIT_BIN" run --cache-dir "$SANDPIT_TEST_CACHE" --network none --timeout 5m --mount "$project:copy" \
		--out "$project.out" -l bash -c "set -e; cd '$project'; $1" >"$project.log" 2>&1 || { cat "$project.log" && false; }
	test -z "$(git -C "$project" status --porcelain --ignored)"
	git -C "$project" apply --index "$project.out/changes.patch"
}

commit() { git -C "$project" -c user.name=CI -c user.email=ci@example.test commit -qm "$1"; }

# check_project NAME LOCK TEST SOURCE
check_project() {
	local project=$projects/$1
	git init -q "$project"
	git -C "$project" add .
	commit "Start"
	if [ -n "$2" ]; then
		in_copy "$2"
		commit "Lock"
		if git -C "$project" grep -n '127\.0\.0\.1'; then false; fi
	fi
	in_copy "if ($3); then exit 1; fi; sed -i 's/price - tax/price + tax/' $4; $3; git commit -qam 'Add the tax'"
	test "$(git -C "$project" diff --cached --name-only)" = "$4"
	echo "$1: $3"
}

check_project python "uv lock" "uv run --locked pytest" src/shop/__init__.py
check_project node "npm install --package-lock-only" "npm ci && npm test" index.js
check_project go "go mod tidy" "go test ./..." shop.go
check_project rust "cargo generate-lockfile" "cargo test --locked" src/lib.rs
check_project maven "" "mvn test" src/main/java/shop/Shop.java
