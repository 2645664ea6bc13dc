#nullable enable

using System;
using System.IO;

namespace Tickwright
{
    /// <summary>Keeps the device id and the token in files under user://tickwright, which are not encrypted.</summary>
    public sealed class UserDataStore : ILoginStore
    {
        private readonly string _folder;

        /// <summary>Makes a store. Each profile is a device of its own, as two copies of a game on one computer need.</summary>
        public UserDataStore(string profile = "default") =>
            _folder = Path.Combine(Godot.OS.GetUserDataDir(), "tickwright", profile);

        /// <inheritdoc/>
        public string? Load(string key) => File.Exists(PathOf(key)) ? File.ReadAllText(PathOf(key)) : null;

        /// <inheritdoc/>
        public void Save(string key, string value)
        {
            // The file is replaced in one step, so that a crash cannot leave half of a value.
            string path = PathOf(key);
            string partial = path + ".partial";
            Directory.CreateDirectory(_folder);
            File.WriteAllText(partial, value);
            if (File.Exists(path))
            {
                File.Replace(partial, path, null);
            }
            else
            {
                File.Move(partial, path);
            }
        }

        private string PathOf(string key) => Path.Combine(_folder, Uri.EscapeDataString(key));
    }
}
