using System.Runtime.CompilerServices;

[assembly: InternalsVisibleTo("Tickwright.Tests")]
