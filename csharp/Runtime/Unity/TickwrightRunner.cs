using UnityEngine;

namespace Tickwright
{
    /// <summary>
    /// Keeps a client connected in Unity. It polls the client in every frame, before other scripts' Update,
    /// outlives scene loads, and closes the client when the game or play mode ends.
    /// </summary>
    [DefaultExecutionOrder(-1000)]
    [AddComponentMenu("")] // A runner that was saved in a scene would come again with each load of that scene.
    public sealed class TickwrightRunner : MonoBehaviour
    {
        /// <summary>The client of the latest <see cref="Connect"/>, or null before that and after <see cref="Disconnect"/>.</summary>
        public Client? Client { get; private set; }

        /// <summary>Finds the game's runner, or makes it. This searches the scene, so keep the result.</summary>
        public static TickwrightRunner Get()
        {
            // A static field would outlive play mode when domain reload is off.
            TickwrightRunner runner = FindAnyObjectByType<TickwrightRunner>();
            if (runner != null)
            {
                return runner;
            }
            var owner = new GameObject("Tickwright");
            DontDestroyOnLoad(owner);
            return owner.AddComponent<TickwrightRunner>();
        }

        /// <summary>
        /// Connects to a gateway, in place of any earlier client. Unless the options say otherwise, the device
        /// id and the token are kept in PlayerPrefs. Exceptions from the game's handlers go to the console.
        /// </summary>
        /// <exception cref="TickwrightException">The address is wrong, or the server cannot be reached or refuses.</exception>
        public async Operation<Client> Connect(string url, ClientOptions? options = null)
        {
            options ??= new ClientOptions();
            options.Store ??= new PlayerPrefsStore();
#if UNITY_WEBGL && !UNITY_EDITOR
            options.Transports ??= new Transport.WebGLTransportFactory();
#endif
            // Otherwise Unity stops calling Update whenever the window loses focus.
            Application.runInBackground = true;
            var client = new Client(url, options);
            client.UnhandledException += Debug.LogException;
            Disconnect();
            Client = client;
            await client.Connect();
            return client;
        }

        /// <summary>Says goodbye to the server, and closes the client and its match.</summary>
        public void Disconnect()
        {
            Client? client = Client;
            Client = null;
            client?.Dispose();
        }

        private void Update() => Client?.Poll();

        private void OnApplicationPause(bool isPaused)
        {
            if (Client != null)
            {
                Client.IsInBackground = isPaused;
            }
        }

        // Unity calls this on quitting, on leaving play mode, and before it reloads scripts.
        private void OnDisable() => Disconnect();
    }
}
