#!/usr/bin/env bash
# Builds the C# SDK and its layers with the .NET analysers on, and checks the layout of all C#.
# With --fix, it lays the files out instead.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v dotnet >/dev/null; then
  echo "the .NET 8 SDK is not installed, so the C# cannot be checked" >&2
  [ -z "${CI:-}" ]
  exit
fi
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
export DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1
export DOTNET_TieredPGO=0 DOTNET_gcServer=0

format=(dotnet format whitespace --folder)
folders=(csharp tests/csharp benchmarks/peers/csharp)
if [ "${1:-}" = --fix ]; then
  for folder in "${folders[@]}"; do "${format[@]}" "$folder"; done
  exit
fi

# An empty folder is the only package source, which shows that the project needs no package.
# CA1720 forbids a member called Integer, which is the plain name for a column's whole number.
output=$PWD/build/csharp/msbuild
mkdir -p "$output/no-packages"
dotnet build tests/csharp/lint/Layers.csproj --artifacts-path "$output" --source "$output/no-packages" \
  --disable-build-servers --verbosity quiet -consoleLoggerParameters:NoSummary -warnaserror \
  -p:EnableNETAnalyzers=true -p:AnalysisLevel=8-recommended -p:NoWarn=CA1720 \
  -p:EnforceCodeStyleInBuild=true
for folder in "${folders[@]}"; do "${format[@]}" "$folder" --verify-no-changes; done
