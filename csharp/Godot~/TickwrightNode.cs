#nullable enable

using Godot;

namespace Tickwright
{
    /// <summary>
    /// Keeps a client connected in Godot. Add it as an autoload, so that it outlives changes of scene. It polls
    /// the client in every frame, before other nodes' _Process, and closes the client when the game quits.
    /// </summary>
    public partial class TickwrightNode : Node
    {
        /// <summary>The client of the latest <see cref="ConnectToServer"/>, or null if there is none.</summary>
        public Client? Client { get; private set; }

        /// <summary>
        /// Connects to a gateway, in place of any earlier client. Unless the options say otherwise, the device
        /// id and the token are kept under user://. Exceptions from the game's handlers go to the debugger.
        /// </summary>
        /// <exception cref="TickwrightException">The address is wrong, or the server cannot be reached or refuses.</exception>
        public async Operation<Client> ConnectToServer(string url, ClientOptions? options = null)
        {
            options ??= new ClientOptions();
            options.Store ??= new UserDataStore();
            var client = new Client(url, options);
            client.UnhandledException += error => GD.PushError(error.ToString());
            DisconnectFromServer();
            Client = client;
            await client.Connect();
            return client;
        }

        /// <summary>Says goodbye to the server, and closes the client and its match.</summary>
        public void DisconnectFromServer()
        {
            Client? client = Client;
            Client = null;
            client?.Dispose();
        }

        /// <inheritdoc/>
        public override void _Ready()
        {
            ProcessMode = ProcessModeEnum.Always; // The server does not stop for a pause menu.
            ProcessPriority = -1000;
        }

        /// <inheritdoc/>
        public override void _Process(double delta) => Client?.Poll();

        /// <inheritdoc/>
        public override void _Notification(int what)
        {
            if (Client != null && (what == NotificationApplicationPaused || what == NotificationApplicationResumed))
            {
                Client.IsInBackground = what == NotificationApplicationPaused;
            }
        }

        /// <inheritdoc/>
        public override void _ExitTree() => DisconnectFromServer();
    }
}
