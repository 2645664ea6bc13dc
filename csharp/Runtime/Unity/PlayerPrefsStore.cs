using UnityEngine;

namespace Tickwright
{
    /// <summary>Keeps the device id and the token in PlayerPrefs, which are not encrypted.</summary>
    public sealed class PlayerPrefsStore : ILoginStore
    {
        private readonly string _profile;

        /// <summary>Makes a store. Each profile is a device of its own, as two copies of a game on one computer need.</summary>
        public PlayerPrefsStore(string profile = "default") => _profile = profile;

        /// <inheritdoc/>
        public string? Load(string key) => PlayerPrefs.HasKey(NameOf(key)) ? PlayerPrefs.GetString(NameOf(key)) : null;

        /// <inheritdoc/>
        public void Save(string key, string value)
        {
            PlayerPrefs.SetString(NameOf(key), value);
            // Unity itself saves only on quitting, which a phone or a browser never lets it do.
            PlayerPrefs.Save();
        }

        private string NameOf(string key) => $"tickwright.{_profile}.{key}";
    }
}
