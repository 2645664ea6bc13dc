using System;
using System.Collections.Generic;
using System.Threading;
using Tickwright.Polling;
using Tickwright.Transport;
using Tickwright.Wire;

namespace Tickwright.Gateway
{
    /// <summary>What a <see cref="GatewayLink"/> tells its client, and asks of it.</summary>
    internal interface IGatewayListener
    {
        /// <summary>While this holds, the link hurries back after a drop.</summary>
        bool IsPlaying { get; }

        /// <summary>Gets each message, before any request that it answers completes.</summary>
        void OnMessage(WireMessage message);

        void OnStatus(ConnectionStatus status, TickwrightException? error);

        void OnWaiting(Waiting? waiting);
    }

    /// <summary>A request that has been sent. It is done once it has a reply or a failure.</summary>
    internal sealed class PendingRequest
    {
        public WireMessage? Reply { get; set; }

        public TickwrightException? Failure { get; set; }

        /// <summary>Whether the connection dropped first, so that it may or may not have taken effect.</summary>
        public bool WasCutOff { get; set; }

        public bool IsDone() => Reply != null || Failure != null;
    }

    /// <summary>
    /// The connection to the gateway. It pairs replies with requests, and logs in again after a drop.
    /// <code>
    /// before a login:  Connecting &lt;--> Connected
    /// after it:        Connected &lt;--> Reconnecting
    /// and any of them --> Closed
    /// </code>
    /// A server closes a connection that has not logged in after 10 s, which a player at a login screen
    /// will outlast. So until then a drop is no failure, and logging in connects again.
    /// </summary>
    internal sealed class GatewayLink : IPolled
    {
        private readonly IGatewayListener _listener;
        private readonly bool _waitsIfBusy;
        private readonly Dictionary<uint, PendingRequest> _pending = new Dictionary<uint, PendingRequest>();
        private Connection? _connection;
        private Backoff? _backoff;
        private uint _lastRequest;

        /// <summary>It is sent back on resuming, so that a login which has been replaced meanwhile stays so.</summary>
        private ulong _loginMs;

        public GatewayLink(
            PollLoop loop, ITransportFactory transports, Endpoint endpoint, bool waitsIfBusy, IGatewayListener listener)
        {
            Loop = loop;
            Transports = transports;
            Endpoint = endpoint;
            _waitsIfBusy = waitsIfBusy;
            _listener = listener;
            loop.Add(this);
        }

        public PollLoop Loop { get; }

        public ITransportFactory Transports { get; }

        public Endpoint Endpoint { get; }

        public ConnectionStatus Status { get; private set; }

        public Waiting? Waiting { get; private set; }

        /// <summary>Why it has closed, once it has.</summary>
        public TickwrightException? Failure { get; private set; }

        public string Token { get; private set; } = "";

        public bool HasLoggedIn => Token.Length > 0;

        /// <summary>Whether a Connect or a LogIn is under way.</summary>
        public bool IsEntering { get; private set; }

        /// <summary>Whether a request that is sent now can be expected to arrive.</summary>
        public bool CanSend => Status == ConnectionStatus.Connected && _connection is { HasLapsed: false };

        public Operation Connect(CancellationToken cancellation) => Enter(null, cancellation);

        public Operation LogIn(Login login, CancellationToken cancellation) => Enter(login, cancellation);

        /// <summary>As PollLoop.Until, but it fails when the link closes.</summary>
        public Operation Until(Func<bool> condition, CancellationToken cancellation = default) =>
            Loop.Until(() => Failure == null ? condition() : throw Failure, cancellation);

        /// <summary>Sends a request on the present connection.</summary>
        public PendingRequest Send(WireMessage request)
        {
            if (_connection == null)
            {
                throw Failure ?? new DisconnectedException("the connection to the gateway was lost");
            }
            request.Request = ++_lastRequest;
            var pending = new PendingRequest();
            _pending.Add(request.Request, pending);
            _connection.Send(request);
            return pending;
        }

        /// <summary>Waits for a request's reply, and throws its refusal.</summary>
        public async Operation<WireMessage> ReplyTo(PendingRequest request, CancellationToken cancellation = default)
        {
            await Loop.Until(request.IsDone, cancellation);
            return request.Reply ?? throw request.Failure!;
        }

        public void Close(TickwrightException? error = null)
        {
            if (Failure != null)
            {
                return;
            }
            Failure = error ?? new DisconnectedException("the client is closed");
            HangUp(Failure);
            SetWaiting(null);
            SetStatus(ConnectionStatus.Closed, error);
        }

        public void Poll()
        {
            if (_connection is not Connection connection)
            {
                return;
            }
            while (connection.TryReceive(out Tag tag, out ReadOnlySpan<byte> payload))
            {
                if (Messages.Create(tag) is not WireMessage message)
                {
                    continue;
                }
                try
                {
                    message.Read(payload);
                }
                catch (ProtocolException error)
                {
                    connection.Fail(error);
                    break;
                }
                Receive(message);
                Loop.ResumeWaits();
            }
            if (connection == _connection && connection.Failure != null)
            {
                OnDrop(connection.Failure);
            }
        }

        /// <summary>
        /// Connects, and logs in if there is a login. It tries once, unless it waits for a busy server.
        /// </summary>
        private async Operation Enter(Login? login, CancellationToken cancellation)
        {
            cancellation.ThrowIfCancellationRequested();
            if (Failure != null)
            {
                throw Failure;
            }
            if (HasLoggedIn && login == null)
            {
                return;
            }
            if (HasLoggedIn || IsEntering)
            {
                string why = HasLoggedIn
                    ? "you are already logged in; make another client to be someone else"
                    : "the client is already connecting or logging in";
                throw new TickwrightException(ErrorCode.OutOfTurn, why);
            }
            bool wasToldToWait = false;
            bool Retries(TickwrightException error)
            {
                // Once a server has said "later", it may also leave a handshake unanswered, or be restarting.
                bool isBusy = error.RetryAfter > TimeSpan.Zero;
                wasToldToWait |= isBusy;
                return _waitsIfBusy && (isBusy || (wasToldToWait && error.Code == ErrorCode.Disconnected));
            }
            _backoff = new Backoff(Loop, cancellation) { Retries = Retries, OnWait = SetWaiting };
            IsEntering = true;
            try
            {
                await _backoff.Run(() => TryToEnter(login, cancellation));
            }
            catch (OperationCanceledException) when (Failure == null)
            {
                if (HasLoggedIn)
                {
                    return;
                }
                // Only hanging up keeps a login that has been sent from taking effect later.
                HangUpBeforeLogin(new DisconnectedException("the login was cancelled"));
                throw new OperationCanceledException(cancellation);
            }
            finally
            {
                IsEntering = false;
                _backoff = null;
                SetWaiting(null);
            }
        }

        private async Operation<bool> TryToEnter(Login? login, CancellationToken cancellation)
        {
            bool isReused = _connection != null;
            await OpenIfClosed(cancellation);
            SetStatus(ConnectionStatus.Connected, null);
            if (login == null)
            {
                return true;
            }
            PendingRequest request = Send(login);
            try
            {
                await ReplyTo(request, cancellation);
                return true;
            }
            catch (TickwrightException error) when (_waitsIfBusy && error.RetryAfter > TimeSpan.Zero)
            {
                HangUpBeforeLogin(error); // The connection would time out while this client stays away.
                throw;
            }
            catch (TickwrightException error) when (isReused && request.WasCutOff && error.Code == ErrorCode.TimedOut)
            {
                return await TryToEnter(login, cancellation); // The server had just closed the idle connection.
            }
        }

        private async Operation OpenIfClosed(CancellationToken cancellation)
        {
            if (Failure != null)
            {
                throw Failure;
            }
            _connection ??= await Connection.Open(Loop, Transports, Endpoint, cancellation);
        }

        private void OnDrop(TickwrightException error)
        {
            if (!HasLoggedIn)
            {
                HangUpBeforeLogin(error);
                return;
            }
            Welcome? welcome = Endpoint.IsEncrypted ? _connection!.Welcome : null;
            HangUp(error);
            if (Status == ConnectionStatus.Reconnecting)
            {
                return;
            }
            if (error.IsTransient)
            {
                Resume(error, welcome).Forget();
            }
            else
            {
                Close(error);
            }
        }

        private async Operation Resume(TickwrightException drop, Welcome? encryptedWelcome)
        {
            _backoff = new Backoff(Loop)
            {
                GiveUpAfterMs = Backoff.UsualGiveUpAfterMs + (encryptedWelcome?.HandshakeWaitMs ?? 0),
                LongestStepMs = encryptedWelcome?.LongestBackoffMs ?? 0,
                IsUrgent = () => _listener.IsPlaying,
                OnWait = SetWaiting,
            };
            SetStatus(ConnectionStatus.Reconnecting, drop);
            try
            {
                await _backoff.PauseAfterDrop(drop);
                await _backoff.Run(TryToResume);
                SetStatus(ConnectionStatus.Connected, null);
            }
            catch (Exception error)
            {
                Close(error as TickwrightException ?? new DisconnectedException(error.Message, error));
            }
        }

        /// <summary>A login that was refused leaves its connection open, which saves the next a handshake.</summary>
        private async Operation<WireMessage> TryToResume()
        {
            await OpenIfClosed(default);
            return await ReplyTo(Send(new Login { Token = Token, ResumesLoginMs = _loginMs, TakesRoomChanges = true }));
        }

        private void Receive(WireMessage message)
        {
            switch (message)
            {
                case Queued queued:
                    _backoff?.Extend();
                    var time = TimeSpan.FromMilliseconds(queued.WaitMs);
                    SetWaiting(new Waiting("the server is letting others in first", time, true, (int)queued.Ahead));
                    break;
                case LoggedIn loggedIn:
                    Token = loggedIn.Token;
                    _loginMs = loggedIn.LoginMs;
                    SetWaiting(null);
                    break;
                case Token renewed:
                    Token = renewed.Value;
                    break;
            }
            if (_pending.Remove(message.Request, out PendingRequest? request))
            {
                if (message is Error refusal)
                {
                    request.Failure = TickwrightException.From(refusal);
                }
                else
                {
                    request.Reply = message;
                }
            }
            else if (message is Error error)
            {
                Loop.Report(TickwrightException.From(error));
            }
            _listener.OnMessage(message);
        }

        private void HangUpBeforeLogin(TickwrightException error)
        {
            HangUp(error);
            SetStatus(ConnectionStatus.Connecting, error);
        }

        private void HangUp(TickwrightException error)
        {
            _connection?.Dispose();
            _connection = null;
            foreach (PendingRequest request in _pending.Values)
            {
                request.Failure = error;
                request.WasCutOff = true;
            }
            _pending.Clear();
        }

        private void SetStatus(ConnectionStatus status, TickwrightException? error)
        {
            if (status == Status || Status == ConnectionStatus.Closed)
            {
                return;
            }
            Status = status;
            _listener.OnStatus(status, error);
        }

        private void SetWaiting(Waiting? waiting)
        {
            if (waiting == Waiting || (waiting != null && Failure != null))
            {
                return;
            }
            Waiting = waiting;
            _listener.OnWaiting(waiting);
        }
    }
}
