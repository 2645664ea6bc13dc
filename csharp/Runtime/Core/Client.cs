using System;
using System.Threading;
using System.Threading.Tasks;
using Tickwright.Gateway;
using Tickwright.Polling;
using Tickwright.Transport;
using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>
    /// A player's session with a server. Call <see cref="Poll"/> in every frame: all handlers and all code
    /// after an <c>await</c> run inside it. Use a client from one thread. After a drop it logs in again by
    /// itself, and keeps its room. A request that is refused throws a <see cref="TickwrightException"/>.
    /// </summary>
    public sealed partial class Client : IDisposable, IGatewayListener
    {
        private readonly PollLoop _loop;
        private readonly GatewayLink _link;
        private readonly Requests _requests;
        private readonly OpenMatches _matches;
        private readonly Membership _membership;
        private readonly Routes _routes;
        private readonly bool _maySendSecrets;
        private readonly Handlers<ConnectionStatus, TickwrightException?> _statusChanged =
            new Handlers<ConnectionStatus, TickwrightException?>();
        private readonly Handlers<Waiting?> _waitingChanged = new Handlers<Waiting?>();

        /// <summary>Makes a client for a gateway at <c>scheme://host:port</c>. It does not connect yet.</summary>
        /// <param name="url">The scheme is tls or wss, or else tcp, ws or kcp, which are not encrypted.</param>
        /// <param name="options">How to connect.</param>
        /// <exception cref="TickwrightException">InvalidArgument, if the address cannot be used.</exception>
        public Client(string url, ClientOptions? options = null)
        {
            options ??= new ClientOptions();
            Endpoint endpoint = Endpoint.Parse(url);
            ITransportFactory transports = options.Transports ?? new SocketTransports();
            if (!transports.Supports(endpoint))
            {
                string why = $"this platform cannot connect to {endpoint}; in a browser, use wss:// or ws://";
                throw new TickwrightException(ErrorCode.InvalidArgument, why);
            }
            _maySendSecrets = endpoint.IsEncrypted || endpoint.IsLoopback || options.IsNetworkTrusted;
            _store = options.Store;
            _loop = new PollLoop(options.Clock);
            _link = new GatewayLink(_loop, transports, endpoint, options.WaitIfBusy, this);
            _requests = new Requests(_link);
            _matches = new OpenMatches(_link, _requests);
            _membership = new Membership(_link, _requests, _matches);
            _routes = new Routes(_link, options.HttpUrl);
            Storage = new Storage(_requests, () => _maxDocumentBytes);
            Wallet = new Wallet(_requests);
            Leaderboards = new Leaderboards(_requests, () => UserId);
        }

        /// <summary>
        /// The <see cref="Status"/> has changed. The second argument is the cause, if it was a failure.
        /// </summary>
        public event Action<ConnectionStatus, TickwrightException?> StatusChanged
        {
            add => _statusChanged.Add(value);
            remove => _statusChanged.Remove(value);
        }

        /// <summary><see cref="Waiting"/> has changed. It is null when the wait is over.</summary>
        public event Action<Waiting?> WaitingChanged
        {
            add => _waitingChanged.Add(value);
            remove => _waitingChanged.Remove(value);
        }

        /// <summary>
        /// One of your handlers threw, or an operation that you forgot has failed. The poll carries on. With no
        /// handler here, the exception is written to the standard error stream.
        /// </summary>
        public event Action<Exception> UnhandledException
        {
            add => _loop.UnhandledException += value;
            remove => _loop.UnhandledException -= value;
        }

        /// <summary>
        /// Where the client stands with its gateway. A match has a connection and a status of its own.
        /// </summary>
        public ConnectionStatus Status => _link.Status;

        /// <summary>Why the client has closed, or null while it has not.</summary>
        public TickwrightException? Failure => _link.Failure;

        /// <summary>Set while the client is reconnecting, or waiting for a busy server.</summary>
        public Waiting? Waiting => _link.Waiting;

        /// <summary>
        /// Set it while the player has put the app away, as the engine layers do. Each match disconnects at once,
        /// with no poll, so the server lets go of the player's held input. The matches resume when it is cleared.
        /// The connection to the gateway is kept.
        /// </summary>
        public bool IsInBackground
        {
            get => _loop.IsInBackground;
            set
            {
                _loop.IsInBackground = value;
                _matches.DisconnectIfInBackground();
            }
        }

        /// <summary>The player's documents.</summary>
        public Storage Storage { get; }

        /// <summary>The player's balances and ledger.</summary>
        public Wallet Wallet { get; }

        /// <summary>The server's leaderboards.</summary>
        public Leaderboards Leaderboards { get; }

        bool IGatewayListener.IsPlaying => Room?.State.MatchId.Length > 0;

        /// <summary>
        /// Receives and sends for this client and its matches, raises their events, and continues whatever
        /// awaits them. It never blocks.
        /// </summary>
        /// <exception cref="InvalidOperationException">It was called from inside itself.</exception>
        public void Poll() => _loop.Poll();

        /// <summary>
        /// Connects to the gateway, which shows that it can be reached. Logging in also connects, if need be.
        /// After a failure you may call it again.
        /// </summary>
        /// <exception cref="TickwrightException">It cannot connect, or the server refused.</exception>
        public Operation Connect(CancellationToken cancellation = default) => _link.Connect(cancellation);

        /// <summary>
        /// Completes after this much running time. Unlike <c>Task.Delay</c>, it continues inside a poll.
        /// </summary>
        public Operation Delay(TimeSpan time, CancellationToken cancellation = default)
        {
            double dueMs = _loop.RunningMs + time.TotalMilliseconds;
            return _link.Until(() => _loop.RunningMs > dueMs, cancellation);
        }

        /// <summary>Waits for a task, and continues inside a poll, whichever thread completed the task.</summary>
        public Operation WaitFor(Task task, CancellationToken cancellation = default) =>
            _loop.WaitFor(task ?? throw new ArgumentNullException(nameof(task)), cancellation);

        /// <summary>
        /// Calls one of your server's own HTTP routes as this player, and gives the text of its answer.
        /// </summary>
        /// <param name="path">It is appended to the page's address, as in <c>api/inventory?page=2</c>.</param>
        /// <param name="json">A body to send.</param>
        /// <param name="method">By default it is POST with a body, and GET without.</param>
        /// <param name="cancellation">Stops waiting. The route may still run.</param>
        /// <exception cref="TickwrightException">
        /// The route's code, for any status but a success. After Disconnected or TimedOut the route may have run.
        /// </exception>
        public Operation<string> Fetch(
            string path, string? json = null, string? method = null, CancellationToken cancellation = default) =>
            _routes.Call(method ?? (json == null ? "GET" : "POST"), path, json, cancellation);

        /// <summary>
        /// Disconnects, and closes the client's matches. The server keeps your seat for a while. Whatever is
        /// still awaited ends with an <see cref="OperationCanceledException"/>, and needs no further poll.
        /// </summary>
        public void Dispose() => _loop.Shutdown(() =>
        {
            _matches.CloseAll();
            _link.Close();
        });

        void IGatewayListener.OnStatus(ConnectionStatus status, TickwrightException? error) =>
            _statusChanged.Raise(_loop, status, error);

        void IGatewayListener.OnWaiting(Waiting? waiting) => _waitingChanged.Raise(_loop, waiting);

        void IGatewayListener.OnMessage(WireMessage message)
        {
            TakeAccountNews(message);
            _membership.Receive(message);
            if (message is Ticket { Request: 0 } pushed)
            {
                _matches.Follow(pushed);
            }
        }

        /// <summary>Returns a password or another credential, if it is safe to send on this connection.</summary>
        private string Secret(string secret)
        {
            if (_maySendSecrets || string.IsNullOrEmpty(secret))
            {
                return secret;
            }
            const string Why = "that secret would travel unencrypted; use tls:// or wss://, or set IsNetworkTrusted";
            throw new TickwrightException(ErrorCode.NotAllowed, Why);
        }
    }
}
