using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Tickwright.Gateway;
using Tickwright.Polling;
using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>
    /// A room, as one of its members sees it. A request that is refused throws a
    /// <see cref="TickwrightException"/>. Otherwise <see cref="State"/> shows its effect when it completes.
    /// </summary>
    public sealed class Room
    {
        private const int MaxChatLines = 100;

        private readonly GatewayLink _link;
        private readonly Requests _requests;
        private readonly OpenMatches _matches;
        private readonly string _userId;
        private readonly List<Chat> _chat = new List<Chat>();
        private readonly Handlers<RoomState> _changed = new Handlers<RoomState>();
        private readonly Handlers<Chat> _chatReceived = new Handlers<Chat>();
        private readonly Handlers<TickwrightException> _left = new Handlers<TickwrightException>();
        private Match? _entered;
        private bool _isAwaitingMatch;

        /// <summary>Why a start has failed since Play was last called, unless another has begun.</summary>
        private TickwrightException? _failedStart;

        internal Room(GatewayLink link, Requests requests, OpenMatches matches, string userId, RoomState state)
        {
            _link = link;
            _requests = requests;
            _matches = matches;
            _userId = userId;
            State = state;
        }

        /// <summary>The room has a new <see cref="State"/>.</summary>
        public event Action<RoomState> Changed
        {
            add => _changed.Add(value);
            remove => _changed.Remove(value);
        }

        /// <summary>Someone has said something, perhaps you.</summary>
        public event Action<Chat> ChatReceived
        {
            add => _chatReceived.Add(value);
            remove => _chatReceived.Remove(value);
        }

        /// <summary>You are out of the room, by your choice or not. The argument is <see cref="Departure"/>.</summary>
        public event Action<TickwrightException> Left
        {
            add => _left.Add(value);
            remove => _left.Remove(value);
        }

        /// <summary>
        /// The phase, the settings and the members. Each change makes a new object. Do not change it.
        /// </summary>
        public RoomState State { get; private set; }

        /// <summary>The room's id.</summary>
        public string Id => State.Id;

        /// <summary>The short code by which others join it.</summary>
        public string Code => State.Code;

        /// <summary>Your own entry among the members.</summary>
        public Member? Me => State.Members.FirstOrDefault(member => member.UserId == _userId);

        /// <summary>Whether you may start it, add bots and kick members.</summary>
        public bool IsOwner => State.OwnerId == _userId;

        /// <summary>The last 100 lines that were said, oldest first.</summary>
        public IReadOnlyList<Chat> Chat => _chat;

        /// <summary>Why you are out of the room, or null while you are in it.</summary>
        public TickwrightException? Departure { get; private set; }

        /// <summary>The room's running match, if this client has it open.</summary>
        internal Match? OpenMatch =>
            _entered?.Id == State.MatchId && _entered.Status != ConnectionStatus.Closed ? _entered : null;

        /// <summary>Whether a match is running that this client has not got open, and has not seen end.</summary>
        private bool HasMatchToJoin =>
            State.MatchId.Length > 0 && OpenMatch == null && _entered?.Result?.MatchId != State.MatchId;

        /// <summary>Says whether you are ready to start.</summary>
        public Operation SetReady(bool isReady = true, CancellationToken cancellation = default) =>
            Ask(new SetReady { Ready = isReady }, cancellation);

        /// <summary>Moves you to a team, counted from 0. That clears your ready.</summary>
        public Operation SetTeam(int team, CancellationToken cancellation = default) =>
            Ask(new SetTeam { Team = (uint)team }, cancellation);

        /// <summary>Chooses one of the game's picks, by its position. That clears your ready.</summary>
        public Operation SetPick(int pick, CancellationToken cancellation = default) =>
            Ask(new SetPick { Pick = (uint)pick }, cancellation);

        /// <summary>Sends a line of chat, of up to 500 characters.</summary>
        public Operation Say(string text, CancellationToken cancellation = default) =>
            Ask(new Say { Text = text }, cancellation);

        /// <summary>Removes a member or a bot. Only the owner may.</summary>
        public Operation Kick(string userId, CancellationToken cancellation = default) =>
            Ask(new Kick { UserId = userId }, cancellation);

        /// <summary>Gives a free seat to a bot. Only the owner may.</summary>
        public Operation AddBot(CancellationToken cancellation = default) => Ask(new AddBot(), cancellation);

        /// <summary>Begins loading, once everyone is ready. Only the owner may.</summary>
        public Operation Start(CancellationToken cancellation = default) => Ask(new Start(), cancellation);

        /// <summary>Takes a room that is loading or starting back to its lobby.</summary>
        public Operation CancelStart(CancellationToken cancellation = default) => Ask(new CancelStart(), cancellation);

        /// <summary>Votes to play again, once the last result has reached the room.</summary>
        public async Operation Rematch(CancellationToken cancellation = default)
        {
            await Until(state => state.Phase != Phase.InBattle, cancellation);
            await Ask(new Rematch(), cancellation);
        }

        /// <summary>Leaves the room, and gives up your seat in its match.</summary>
        public Operation Leave(CancellationToken cancellation = default) => Ask(new LeaveRoom(), cancellation);

        /// <summary>
        /// Leaves the room of an event-driven match, and keeps your seat. Its <see cref="Match"/> closes.
        /// </summary>
        public async Operation StepOut(CancellationToken cancellation = default)
        {
            string matchId = State.MatchId;
            await Ask(new StepOut(), cancellation);
            _matches.Close(matchId);
        }

        /// <summary>Waits until the state meets a condition.</summary>
        /// <exception cref="TickwrightException">You left the room first, or the client closed.</exception>
        public Operation Until(Func<RoomState, bool> condition, CancellationToken cancellation = default) =>
            _link.Until(() => condition(State) || (Departure == null ? false : throw Departure), cancellation);

        /// <summary>
        /// Waits for the room's running match, or else its next, and joins it. A room that is loading waits
        /// for each of its players to call this. It completes once there is a state to show.
        /// </summary>
        /// <param name="binding">The game's generated <c>Binding</c>, or <c>Match.Untyped</c>.</param>
        /// <param name="load">
        /// Loads your scene. It is called once the start has begun, and the room waits for it.
        /// </param>
        /// <param name="options">How to predict and to draw.</param>
        /// <param name="cancellation">Stops waiting. You stay in the room.</param>
        /// <exception cref="TickwrightException">
        /// NotReady if the start fails and the room goes back to its lobby, or why you lost your seat.
        /// </exception>
        public async Operation<TMatch> Play<TMatch>(
            GameBinding<TMatch> binding,
            Func<Task>? load = null,
            MatchOptions? options = null,
            CancellationToken cancellation = default)
            where TMatch : Match
        {
            if (binding == null)
            {
                throw new ArgumentNullException(nameof(binding));
            }
            if (_isAwaitingMatch)
            {
                throw new TickwrightException(ErrorCode.OutOfTurn, "Play is already waiting for a match");
            }
            _isAwaitingMatch = true;
            _failedStart = null;
            try
            {
                await LoadUntilStarted(load, cancellation);
                Ticket ticket = await Retrying(() => GetTicket(cancellation), cancellation);
                TMatch match = await _matches.Open(binding, ticket, () => new GetTicket(), options, cancellation);
                _entered = match;
                return match;
            }
            catch (TickwrightException error) when (error.Code == ErrorCode.NotInRoom && Departure != null)
            {
                throw Departure;
            }
            finally
            {
                _isAwaitingMatch = false;
            }
        }

        internal void TakeState(RoomState state)
        {
            bool wasStarting = State.Phase is Phase.Loading or Phase.Starting;
            State = state;
            if (state.Phase != Phase.Lobby)
            {
                _failedStart = null;
            }
            else if (wasStarting && state.Notice.Length > 0)
            {
                _failedStart = new TickwrightException(ErrorCode.NotReady, state.Notice);
            }
            _changed.Raise(_link.Loop, state);
        }

        internal void TakeChat(Chat line)
        {
            if (_chat.Count >= MaxChatLines)
            {
                _chat.RemoveAt(0);
            }
            _chat.Add(line);
            _chatReceived.Raise(_link.Loop, line);
        }

        internal void ReplaceChat(IEnumerable<Chat> lines)
        {
            _chat.Clear();
            _chat.AddRange(lines.Take(MaxChatLines));
        }

        internal void TakeDeparture(RoomLeft left)
        {
            ErrorCode code = left.Code == ErrorCode.Unspecified ? ErrorCode.NotInRoom : left.Code;
            Departure = new TickwrightException(code, left.Reason);
            _left.Raise(_link.Loop, Departure);
        }

        /// <summary>Loads for each start, and once for a match that was already under way.</summary>
        private async Operation LoadUntilStarted(Func<Task>? load, CancellationToken cancellation)
        {
            uint? loadedGeneration = null;
            while (true)
            {
                await Until(
                    state => _failedStart != null || HasMatchToJoin
                        || (state.Phase == Phase.Loading && state.Generation != loadedGeneration),
                    cancellation);
                if (Departure != null)
                {
                    throw Departure;
                }
                if (_failedStart != null)
                {
                    throw _failedStart;
                }
                uint generation = State.Generation;
                if (generation == loadedGeneration)
                {
                    return;
                }

                if (load != null)
                {
                    await _link.Loop.WaitFor(load(), cancellation);
                }
                loadedGeneration = generation;
                await ReportLoaded(generation, cancellation);
            }
        }

        private async Operation ReportLoaded(uint generation, CancellationToken cancellation)
        {
            bool IsAwaited() => State.Phase == Phase.Loading && State.Generation == generation;
            if (!IsAwaited())
            {
                return;
            }
            try
            {
                await Retrying(() => Ask(new Loaded { Generation = generation }, cancellation), cancellation);
            }
            catch (TickwrightException) when (!IsAwaited())
            {
                // The room has moved on meanwhile, and its state says what comes next.
            }
        }

        private async Operation<Ticket> GetTicket(CancellationToken cancellation)
        {
            try
            {
                return await Ask<Ticket>(new GetTicket(), cancellation);
            }
            catch (TickwrightException error) when (error.Code == ErrorCode.WrongPhase && State.MatchId.Length > 0)
            {
                throw new TickwrightException(ErrorCode.TimedOut, error.Message); // The seat is still being settled.
            }
        }

        private Operation<T> Retrying<T>(Func<Operation<T>> attempt, CancellationToken cancellation) =>
            new Backoff(_link.Loop, cancellation)
            {
                Retries = error => error.IsTransient && _link.Failure == null && Departure == null,
            }.Run(attempt);

        private Operation<WireMessage> Ask(WireMessage request, CancellationToken cancellation) =>
            Ask<WireMessage>(request, cancellation);

        /// <summary>Once the player has left, a request would act on their next room. So it is not sent.</summary>
        private Operation<TReply> Ask<TReply>(WireMessage request, CancellationToken cancellation)
            where TReply : WireMessage => _requests.Ask<TReply>(request, obstacle: () => Departure, cancellation);
    }
}
