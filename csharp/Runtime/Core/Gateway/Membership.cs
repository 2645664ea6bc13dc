using System.Linq;
using Tickwright.Polling;
using Tickwright.Wire;

namespace Tickwright.Gateway
{
    /// <summary>The player's room and party, kept up to date from what the gateway pushes.</summary>
    internal sealed class Membership
    {
        private readonly GatewayLink _link;
        private readonly Requests _requests;
        private readonly OpenMatches _matches;
        private string _userId = "";
        private bool _hasMissedChange;
        private bool _isFetchingRoom;

        public Membership(GatewayLink link, Requests requests, OpenMatches matches)
        {
            _link = link;
            _requests = requests;
            _matches = matches;
        }

        public Handlers<Room?> RoomChanged { get; } = new Handlers<Room?>();

        public Handlers<PartyState> PartyChanged { get; } = new Handlers<PartyState>();

        public Room? Room { get; private set; }

        /// <summary>The room that the player is in, or else the one that they were last in.</summary>
        public Room? LatestRoom { get; private set; }

        public PartyState Party { get; private set; } = new PartyState();

        public bool IsSearching { get; private set; }

        public void Receive(WireMessage message)
        {
            switch (message)
            {
                case LoggedIn login:
                    _userId = login.UserId;
                    if (login.Room != null)
                    {
                        TakeState(login.Room, login.Chat);
                    }
                    else
                    {
                        Leave(new RoomLeft { Reason = "your seat was not kept while you were away" });
                    }
                    TakeParty(login.Party ?? new PartyState());
                    break;
                case RoomState state:
                    TakeState(state);
                    break;
                case RoomChange change:
                    TakeChange(change);
                    break;
                case RoomLeft left:
                    Leave(left);
                    break;
                case Chat line:
                    Room?.TakeChat(line);
                    break;
                case PartyState party:
                    TakeParty(party);
                    break;
            }
        }

        private void TakeParty(PartyState party)
        {
            Party = party;
            IsSearching = party.Members.Any(member => member.Searching && member.UserId == _userId);
            PartyChanged.Raise(_link.Loop, party);
        }

        private void TakeState(RoomState state, Repeated<Chat>? chat = null)
        {
            _hasMissedChange = false;
            if (Room != null && Room.Id != state.Id)
            {
                Leave(new RoomLeft { Reason = "you are in another room" });
            }
            if (state.LastResult != null)
            {
                _matches.Settle(state.LastResult);
            }
            bool isNew = Room == null;
            Room ??= new Room(_link, _requests, _matches, _userId, state);
            LatestRoom = Room;
            // A lobby that has just taken over has no chat to give.
            if (chat?.Count > 0)
            {
                Room.ReplaceChat(chat);
            }
            if (isNew)
            {
                RoomChanged.Raise(_link.Loop, Room);
            }
            else
            {
                Room.TakeState(state);
            }
        }

        private void Leave(RoomLeft left)
        {
            _hasMissedChange = false;
            if (Room is not Room room)
            {
                return;
            }
            Room = null;
            room.TakeDeparture(left);
            RoomChanged.Raise(_link.Loop, null);
        }

        private void TakeChange(RoomChange change)
        {
            if (Room != null && RoomChanges.Apply(Room.State, change) is RoomState state)
            {
                TakeState(state);
                return;
            }
            _hasMissedChange = true;
            if (!_isFetchingRoom)
            {
                FetchRoom().Forget();
            }
        }

        /// <summary>Has the whole room pushed again.</summary>
        private async Operation FetchRoom()
        {
            async Operation<WireMessage?> Ask()
            {
                await _requests.Ready();
                // Logging in again brings the room too.
                return _hasMissedChange ? await _requests.Ask(new GetRoom()) : null;
            }
            _isFetchingRoom = true;
            try
            {
                var backoff = new Backoff(_link.Loop) { Retries = error => error.IsTransient && _link.Failure == null };
                while (_hasMissedChange)
                {
                    await backoff.Run(Ask);
                }
            }
            catch (TickwrightException)
            {
                // The next change will not apply either, and leads back here.
            }
            finally
            {
                _isFetchingRoom = false;
            }
        }
    }
}
