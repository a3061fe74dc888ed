#!/bin/sh
# Usage: dotnet.sh csharp|fsharp DOTNET OUT ARGUMENT...
#
# Calls the SDK's compiler directly. "dotnet build" would need a project, a
# package restore, helper processes with sockets, and several seconds more.
set -eu
language=$1 dotnet=$2 out=$3
shift 3

root=$(dirname "$(readlink -f "$(command -v "$dotnet")")")
newest() { printf '%s\n' "$@" | sort -V | tail -n 1; }
sdk=$(newest "$root"/sdk/[0-9]*)
pack=$(newest "$root"/packs/Microsoft.NETCore.App.Ref/[0-9]*)
version=${pack##*/}
work=$(mktemp -d)

printf '{"runtimeOptions":{"framework":{"name":"Microsoft.NETCore.App","version":"%s.0"}}}\n' \
	"${version%.*}" >"$out/main.runtimeconfig.json"
printf -- '-r:"%s"\n' "$pack"/ref/net*/*.dll >"$work/references"

if [ "$language" = csharp ]; then
	# The namespaces that a new console project has without asking.
	printf 'global using %s;\n' System System.Collections.Generic System.IO System.Linq \
		System.Net.Http System.Threading System.Threading.Tasks >"$work/Usings.cs"
	exec "$dotnet" "$sdk/Roslyn/bincore/csc.dll" -noconfig "@$work/references" "-out:$out/main.dll" "$work/Usings.cs" "$@"
fi

# Scripts read their arguments from an object that only the interpreter has.
cat >"$work/Fsi.fs" <<'END'
[<AutoOpen>]
module SandpitFsi
type Fsi() = member _.CommandLineArgs = System.Environment.GetCommandLineArgs()
let fsi<'T> = Fsi()
END
tr -d '"' <"$work/references" >"$work/unquoted"
cp "$sdk/FSharp/FSharp.Core.dll" "$out"
exec "$dotnet" "$sdk/FSharp/fsc.dll" --noframework --targetprofile:netcore --nocopyfsharpcore "@$work/unquoted" \
	"-r:$out/FSharp.Core.dll" "--out:$out/main.dll" "$work/Fsi.fs" "$@"
